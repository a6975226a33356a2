"""Small pieces that every layer shares. Nothing here knows of logistic regression."""

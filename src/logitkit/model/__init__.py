"""What a `Result` tells you. Each file holds plain functions of one, and `Model` is the door to them."""

"""scikit-learn's protocol over the pipeline, and nothing else."""

"""Ready parts for problems' hooks: loaders, validation, scorers and submission formats."""

"""What Groundwire and its peers cost, apart from the model."""

"""The trainers that descend the gradient of one shared loss."""

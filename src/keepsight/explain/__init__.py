"""Pictures of what a transformer tracker attends to."""

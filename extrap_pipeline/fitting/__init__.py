"""From the store through the modeler, batch by batch, and back into the store."""

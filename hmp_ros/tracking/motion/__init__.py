"""Where boxes are going: their geometry, the filter, and what it learns of the scene."""

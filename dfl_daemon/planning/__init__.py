"""Where to put the nodes, and how well they would place a person. Pure: geometry in, numbers out."""

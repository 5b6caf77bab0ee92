"""From a token ring's packets to rounds."""

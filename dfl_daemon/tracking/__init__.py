"""From images to tracks, presence and the state of the site."""

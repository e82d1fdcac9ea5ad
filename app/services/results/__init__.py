"""How the lists and the predictions fare on the live site."""

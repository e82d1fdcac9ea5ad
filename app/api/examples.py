"""Ids for the examples on /docs and in the README. Each of them answers on the demo."""

USER, MOVIE = "49056", "1598822"
TOY_STORY, THE_SHINING, BABE = "1", "1258", "34"
NEW_USER, NEW_MOVIE = "ada", "tt1160419"

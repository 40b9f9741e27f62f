"""Ranking typed links, by the rules that their paths follow."""

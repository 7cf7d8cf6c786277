"""Listeners, who judge other people's calls blind, and the model that may label them first."""

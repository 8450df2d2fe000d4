"""Collecting runs into results/, and turning what results/ holds into the docs' tables and plots."""

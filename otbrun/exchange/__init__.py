"""Importing and exporting results in other tools' formats. Each format is read and written in one module."""

"""Reads users' files and keeps their history. A file passes through the folders in this order.

formats/  opens a file of any format as a table of text
infer/    works out the table's settings, for `add`; infer/evidence/ checks headings against values
parse/    reads the table as records, under those settings
load/     adds the records to history, and updates the raw tables

cells/ reads single headings, numbers and times for all of them, by the words in cells/vocabulary.toml.
frames.py has the operations on many rows that they share, and fetch/ writes weather files to be read.
"""

"""From any input to one `Dataset`.

A table and a formula go through `opening`, `plan` and `preparation`. A matrix goes through `arrays`.
"""

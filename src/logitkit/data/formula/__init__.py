"""From a formula and a table to a design. A formula is data: nothing in it is ever run as Python."""

"""The page template and figure style of the HTML reports."""

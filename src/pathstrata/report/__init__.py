"""Reports: finished results in, a page with its figures and tables out."""

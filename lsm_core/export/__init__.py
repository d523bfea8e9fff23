"""Write results in the formats that GIS programs and spreadsheets open."""

"""The landings workspace: the monthly ingestion job, and the pages for reviewing its flags."""

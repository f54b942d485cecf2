"""The pages and exports of the landings workspace."""

"""The interface of otoliths for the web application, which has no otoliths workspace yet."""

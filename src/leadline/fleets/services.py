"""The interface of fleets for the web application, which has no fleets workspace yet."""

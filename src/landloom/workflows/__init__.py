"""The verbs. This is the only floor that joins the others."""

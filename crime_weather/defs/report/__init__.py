"""The weather report: from summaries of the rows to estimates, charts and one page."""

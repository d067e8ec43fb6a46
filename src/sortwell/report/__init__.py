"""Self-contained HTML pages for people who are not data scientists."""

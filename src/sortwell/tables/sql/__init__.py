"""Tables in SQLite, PostgreSQL and MySQL or MariaDB."""

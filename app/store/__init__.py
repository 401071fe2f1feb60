"""The database and the files that its rows name. The API and the workers share both."""

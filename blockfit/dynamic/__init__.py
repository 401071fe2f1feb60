"""Networks over time: panels of waves, three models of change, and their forecasts."""

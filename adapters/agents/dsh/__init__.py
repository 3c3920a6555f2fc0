"""DSH (DeepSeek Harness): its session logs, headless turns, web API and JSON-RPC server."""

"""The local server, which speaks OpenAI's and Ollama's protocols."""

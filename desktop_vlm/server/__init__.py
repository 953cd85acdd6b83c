"""The local server, which speaks OpenAI's and Ollama's protocols."""

ANY_MODEL = "desktop-vlm"  # a name for clients that stays right when the model is changed

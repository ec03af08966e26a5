"""The appearance method: linear templates of edges and color, in two stages of proposal and rescoring."""

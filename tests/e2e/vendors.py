"""What particular providers really answer, as items for the scripted model's script."""

import json

from dialects import event
from scripted import Raw


def error(status, message, **fields):
    body = {"error": {"message": message, **fields}}
    return Raw(json.dumps(body).encode(), "application/json", status)


def chat(*deltas, finish="stop", usage=None):
    """A Chat Completions stream."""
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}]
    return Raw("".join(f"data: {json.dumps(c)}\n\n" for c in chunks).encode() + b"data: [DONE]\n\n")


def responses(*messages):
    """A Responses stream of (phase, text) pairs."""
    output = [
        {"type": "message", "role": "assistant", "phase": phase}
        | {"content": [{"type": "output_text", "text": text}]}
        for phase, text in messages
    ]
    return Raw(event("response.completed", response={"output": output}).encode())


def responses_failure(code):
    failed = {"status": "failed", "error": {"code": code, "message": "It was stopped."}}
    return Raw(event("response.failed", response=failed).encode())


def anthropic_refusal(category):
    details = {"type": "refusal", "category": category, "explanation": None}
    delta = {"stop_reason": "refusal", "stop_details": details}
    return Raw((event("message_delta", delta=delta) + event("message_stop")).encode())


def groq_free_tier(reply, limit=8000):
    """Counts max_tokens, used or not, against the tokens of a minute."""

    def answer(request):
        asked = request.tokens + request.body["max_tokens"]
        words = (
            "Request too large for model `m` in organization `org_1` service tier `on_demand` on "
            f"tokens per minute (TPM): Limit {limit}, Requested {asked}, please reduce your "
            "message size and try again."
        )
        too_large = error(413, words, type="tokens", code="rate_limit_exceeded")
        return too_large if asked > limit else reply

    return answer


def as_ollama(model, window, **models):
    """Serve Ollama's own pages too. Each model is given with what /api/show adds."""
    model.pages = {
        "/v1/models": {"data": [{"id": name} for name in models]},
        "/api/show": lambda asked: {"capabilities": ["tools"]} | models[asked["model"]],
        "/api/generate": {"done": True},
        "/api/ps": {"models": [{"name": name, "context_length": window} for name in models]},
    }


NO_WORKSPACE = error(
    400,
    "anthropic-workspace-id is required when authenticating with an identity-linked API key",
    type="invalid_request_error",
)

STOPPED = {
    "misalignment_policy_violation": error(
        403, "Stopped.", type="invalid_request_error", code="misalignment_policy_violation"
    ),
    "bio_policy": responses_failure("bio_policy"),
    "invalid_prompt": responses_failure("invalid_prompt"),
    "violence": error(
        403,
        'm requires moderation on OpenAI. Your input was flagged for "violence".',
        code=403,
        metadata={"reasons": ["violence"], "flagged_input": "invalid_api_key"},
    ),
}

TOO_LONG = {
    "llama.cpp": error(500, "Context size has been exceeded.", code=500, type="server_error"),
    "bedrock": error(400, "Input is too long for requested model."),
    "xai": error(400, "This model's maximum prompt length is 131072 but the request has 137812"),
    "kimi": error(400, "Your request exceeded model token limit: 262144 (requested: 265424)"),
    "mistral": chat({"content": "I"}, finish="model_length"),
}

"""The three model APIs, as the scripted server speaks them.

A dialect is made for one request. read() fills in the Request, and raises Rejected for
whatever the real API rejects; stream() and error() give the answer in the API's form.
"""

import base64
import hashlib
import itertools
import json
import re
from dataclasses import dataclass

IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")


@dataclass
class Fail:
    status: int
    message: str = "the script says no"
    code: str | None = None
    retry_after: float | None = None


@dataclass
class Usage:
    input: int
    output: int
    cached: int


class Rejected(Exception):
    def __init__(self, message, code=None):
        super().__init__(message)
        self.code = code


def require(condition, message, code=None):
    if not condition:
        raise Rejected(message, code)


def digest(*values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:24]


def halves(text):
    """Clients must join deltas, so nothing comes in one piece."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class Dialect:
    keepalive = ": keep-alive\n\n"

    def __init__(self, request, serial):
        self.request, self.serial = request, serial
        self.open_calls, self.call_ids = [], set()

    def read(self):
        body = self.request.body = json.loads(self.request.raw)
        self.request.model = body["model"]
        for name, value in body.items():
            require(name in self.fields, f"{name}: Extra inputs are not permitted")
            require(value is not None, f"{name}: must not be null")
        require(self.request.headers["content-type"] == "application/json", "not JSON")
        require(body["stream"] is True, "stream: this server only streams")
        require(body.get("tools") != [], "tools: must not be empty")
        most = 10_000 if self.api == "anthropic" else 128
        require(len(body.get("tools", [])) <= most, "Invalid 'tools': array too long.")
        self.read_body(body)
        self.require_results()
        require(self.request.turns, "at least one message is required")

    def add_tool(self, name, schema):
        require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"tools: bad name {name!r}")
        require(name not in self.request.schemas, "tools: Tool names must be unique.")
        require(schema.get("type") == "object", f"{name}: schema must have type 'object'")
        require("properties" in schema, f"{name}: object schema missing properties")
        require(
            not schema.keys() & {"oneOf", "allOf", "anyOf", "enum", "not"},
            f"{name}: input_schema does not support oneOf, allOf, or anyOf at the top level",
        )
        self.check_schema(name, schema)
        self.request.schemas[name] = schema

    def check_schema(self, name, schema):
        if not isinstance(schema, dict):
            return
        require(not any(key.startswith("x-") for key in schema), f"{name}: unknown keyword")
        require(schema.get("type") != "array" or "items" in schema, f"{name}: array missing items")
        properties = schema.get("properties", {})
        for condition, fault in [
            # Anthropic's rules, then OpenAI's, llama.cpp's and Gemini's
            (all(re.fullmatch(r"[\w.-]{1,64}", key, re.ASCII) for key in properties), "a key"),
            (all(abs(schema.get(key, 0)) < 2**53 for key in ("minimum", "maximum")), "a bound"),
            ("nullable" not in schema, "nullable"),
            (not re.search(r"\(\?<?[=!]|\\p\{", schema.get("pattern", "")), "pattern"),
            (isinstance(schema.get("additionalProperties", {}), dict | bool), "not a schema"),
            (max(schema.get("maxLength", 0), schema.get("maxItems", 0)) <= 2000, "repetitions"),
            (set(schema.get("required", [])) <= properties.keys(), "property is not defined"),
            (all(isinstance(choice, str) for choice in schema.get("enum", [])), "enum"),
            (not schema.keys() & {"$ref", "$defs", "$schema", "const"}, "Unknown name"),
        ]:
            require(condition, f"Invalid schema for function '{name}': {fault}")
        for inner in [schema.get("items"), *properties.values(), *schema.get("anyOf", [])]:
            self.check_schema(name, inner)

    def id_form(self):
        return r"[\w-]{1,64}"

    def add_call(self, call_id, name, arguments):
        require(re.fullmatch(self.id_form(), call_id, re.ASCII), f"bad call id {call_id!r}")
        require(re.fullmatch(r"[\w-]+", name, re.ASCII), f"bad tool name {name!r}")
        require(call_id not in self.call_ids, "`tool_use` ids must be unique")
        require(isinstance(json.loads(arguments), dict), "input: Input should be an object")
        self.call_ids.add(call_id)
        self.open_calls.append(call_id)
        self.request.turns.append(("reply", f"{name} {arguments}"))

    def add_result(self, call_id, text):
        require(call_id in self.open_calls, f"a result for {call_id} follows no such call")
        self.open_calls.remove(call_id)
        self.request.turns.append(("result", text))

    def require_results(self):
        require(not self.open_calls, f"calls were found without results: {self.open_calls}")

    def add_media(self, media_type, data, allowed):
        require(media_type in allowed, f"media_type: {media_type} is not one of {allowed}")
        require(data, "media cannot be empty")
        self.request.media.append((media_type, base64.b64decode(data, validate=True)))

    def call_id(self, prefix, n):
        return f"{prefix}_{self.serial:08}_{n:02}"

    def extend_prefix(self, *values):
        self.request.prefixes.append(digest(self.request.prefixes[-1:], values))

    def key(self):
        return self.request.headers.get("authorization", "").removeprefix("Bearer ")


def without_marks(blocks):
    return [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Anthropic(Dialect):
    api = "anthropic"
    fields = "model max_tokens stream system tools messages cache_control output_config".split()
    keepalive = event("ping")
    error_types = {
        400: "invalid_request_error",
        401: "authentication_error",
        402: "billing_error",
        403: "permission_error",
        404: "not_found_error",
        413: "request_too_large",
        429: "rate_limit_error",
        504: "timeout_error",
        529: "overloaded_error",
    }

    def key(self):
        return self.request.headers.get("x-api-key") or super().key()

    def read_body(self, body):
        headers = self.request.headers
        require("anthropic-version" in headers, "anthropic-version: header is required")
        require(not {"x-api-key", "authorization"} <= headers.keys(), "two kinds of key")
        require(body["max_tokens"] > 0, "max_tokens: must be positive")
        system, tools = as_blocks(body.get("system", [])), body.get("tools", [])
        self.request.system = self.read_content(system)
        for tool in tools:
            self.add_tool(tool["name"], tool["input_schema"])
        self.extend_prefix(body["model"], without_marks(tools), without_marks(system))

        self.last_thought = ""
        marked = [body, *system, *tools]
        for message in body["messages"]:
            blocks = as_blocks(message["content"])
            require(blocks, "messages: all messages must have non-empty content")
            {"user": self.read_user, "assistant": self.read_assistant}[message["role"]](blocks)
            marked += blocks
            kept = [block for block in blocks if block["type"] != "thinking"]
            self.extend_prefix(message["role"], without_marks(kept))

        require(body["messages"][-1]["role"] == "user", "This model does not support prefill.")
        self.marks = sum("cache_control" in each for each in marked)
        require(self.marks <= 4, "A maximum of 4 blocks with cache_control may be provided.")

    def read_content(self, blocks):
        for block in blocks:
            if block["type"] == "text":
                require(block["text"].strip(), "text content blocks must be non-empty")
            else:
                allowed = {"image": IMAGES, "document": ["application/pdf"]}[block["type"]]
                self.add_media(block["source"]["media_type"], block["source"]["data"], allowed)
        return "\n".join(block["text"] for block in blocks if block["type"] == "text")

    def read_user(self, blocks):
        for block in blocks:
            if block["type"] == "tool_result":
                content = block.get("content", [])
                require(content or not block.get("is_error"), "an error needs content")
                self.add_result(block["tool_use_id"], self.read_content(as_blocks(content)))
            else:
                self.require_results()
                self.request.turns.append(("input", self.read_content([block])))
        self.require_results()

    def read_assistant(self, blocks):
        self.require_results()
        require(blocks[-1]["type"] != "thinking", "The final block cannot be `thinking`.")
        for block in blocks:
            if block["type"] == "thinking":
                self.read_thought(block)
            elif block["type"] == "tool_use":
                arguments = json.dumps(block["input"], ensure_ascii=False)
                self.add_call(block["id"], block["name"], arguments)
            else:
                self.request.turns.append(("reply", self.read_content([block])))

    def signature(self, thinking):
        """Binds a thought to its text, to all before it, and to the thought before it."""
        return ".".join([digest(thinking), self.request.prefixes[-1], self.last_thought])

    def read_thought(self, block):
        text, prefix, before = block["signature"].split(".")
        require(text == digest(block["thinking"]), "Invalid `signature` in `thinking` block")
        require(
            prefix == self.request.prefixes[-1] and self.last_thought in ("", before),
            "Invalid `signature` in `thinking` block. It is bound to a different conversation.",
        )
        self.last_thought = prefix

    def block(self, index, start, deltas):
        yield event("content_block_start", index=index, content_block=start)
        for kind, field, text in deltas:
            for piece in [text] if kind == "signature_delta" else halves(text):
                yield event("content_block_delta", index=index, delta={"type": kind, field: piece})
        yield event("content_block_stop", index=index)

    def stream(self, reply, usage):
        cached = usage.cached if self.marks else 0
        written = usage.input - cached - 1 if self.marks and not reply.usage else 0
        counts = {
            "input_tokens": usage.input - cached - max(written, 0),
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": max(written, 0),
            "output_tokens": 1,
        }
        message = {"id": f"msg_{self.serial}", "type": "message", "role": "assistant"}
        message |= {"model": self.request.model, "content": [], "stop_reason": None}
        yield event("message_start", message=message | {"usage": counts})
        yield self.keepalive

        thought = [("thinking_delta", "thinking", "Hm.")]
        thought += [("signature_delta", "signature", self.signature("Hm."))]
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thought)]
        if reply.text:
            blocks += [({"type": "text", "text": ""}, [("text_delta", "text", reply.text)])]
        for n, call in enumerate(reply.calls):
            start = {"type": "tool_use", "id": self.call_id("toolu", n), "name": call.name}
            deltas = [("input_json_delta", "partial_json", call.arguments)]
            blocks += [(start | {"input": {}}, deltas)]
        for index, (start, deltas) in enumerate(blocks):
            yield from self.block(index, start, deltas)

        stop = "tool_use" if reply.calls else "end_turn"
        stop = "max_tokens" if reply.cut_off else "refusal" if reply.refused else stop
        delta = {"stop_reason": stop, "stop_sequence": None}
        yield event("message_delta", delta=delta, usage={"output_tokens": usage.output})
        yield event("message_stop")

    def error(self, fail):
        error = {"type": self.error_types.get(fail.status, "api_error"), "message": fail.message}
        error |= {"details": {"error_code": fail.code}} if fail.code else {}
        return {"type": "error", "error": error, "request_id": f"req_{self.serial}"}

    def too_long(self, window):
        return Fail(400, f"prompt is too long: {self.request.tokens} tokens > {window} maximum")

    def bad_media(self):
        return Fail(400, "Could not process image", "media_processing_failed")


class OpenAI(Dialect):
    def add_data_url(self, url, allowed):
        media_type, data = re.fullmatch(r"data:(.+?);base64,(.*)", url).groups()
        self.add_media(media_type, data, allowed)

    def read_content(self, content):
        if isinstance(content, str):
            return content
        require(content, "content: must not be an empty array")
        return "\n".join(filter(None, map(self.read_part, content)))

    def error(self, fail):
        kind = "server_error" if fail.status >= 500 else "invalid_request_error"
        kind = fail.code if fail.code == "insufficient_quota" else kind
        return {"error": {"message": fail.message, "type": kind, "param": None, "code": fail.code}}

    def too_long(self, window):
        message = f"This model's maximum context length is {window} tokens."
        return Fail(400, message, "context_length_exceeded")

    def bad_media(self):
        return Fail(400, "You uploaded an unsupported image.", "image_parse_error")


class Chat(OpenAI):
    api = "openai"
    fields = """model stream stream_options tools messages max_tokens max_completion_tokens
        reasoning_effort cache_control""".split()

    def is_mistral(self):
        return "stral" in self.request.model

    def id_form(self):
        if "kimi" in self.request.model:
            return r"functions\.[\w-]+:\d+"
        return "[a-zA-Z0-9]{9}" if self.is_mistral() else super().id_form()

    def call_id(self, prefix, n, name=None):
        if "kimi" in self.request.model:
            return f"functions.{name}:{len(self.call_ids) + n}"
        return f"{self.serial:07}{n:02}" if self.is_mistral() else super().call_id(prefix, n)

    def check_vendor(self, body):
        model = self.request.model
        require("cache_control" not in body or model.startswith("anthropic/"), "cache_control")
        if model.startswith("gpt-6"):
            require("max_tokens" not in body, "Use 'max_completion_tokens' instead.")
            plain = body.get("reasoning_effort") == "none"
            require(plain or "tools" not in body, "To use function tools, use /v1/responses")
        roles = [message["role"] for message in body["messages"]]
        after_tool = ("tool", "user") in itertools.pairwise(roles)
        require(not (self.is_mistral() and after_tool), "Unexpected role 'user' after role 'tool'")

    def read_part(self, part):
        if part["type"] == "image_url":
            return self.add_data_url(part["image_url"]["url"], IMAGES)
        if part["type"] == "file":
            require(part["file"]["filename"], "file: needs a filename")
            return self.add_data_url(part["file"]["file_data"], ["application/pdf"])
        require(part["type"] == "text", f"unknown part {part['type']}")
        return part["text"]

    def read_body(self, body):
        self.check_vendor(body)
        for tool in body.get("tools", []):
            require(tool["type"] == "function", "tools: unknown type")
            self.add_tool(tool["function"]["name"], tool["function"]["parameters"])
        self.extend_prefix(body["model"], body.get("tools"))
        for message in body["messages"]:
            self.read_message(message["role"], message.get("content"), message)
            self.extend_prefix(message)

    def read_message(self, role, content, message):
        if role == "tool":
            require(isinstance(content, str), "a tool message holds only text")
            return self.add_result(message["tool_call_id"], content)
        self.require_results()
        require(content or message.get("tool_calls"), f"a {role} message must have content")
        require(message.get("tool_calls") != [], "tool_calls: empty array")
        if role in ("system", "developer"):
            self.request.system += self.read_content(content)
        elif content:
            kind = {"user": "input", "assistant": "reply"}[role]
            self.request.turns.append((kind, self.read_content(content)))
        for call in message.get("tool_calls", []):
            require(call["type"] == "function", "tool_calls: unknown type")
            self.add_call(call["id"], call["function"]["name"], call["function"]["arguments"])

    def chunk(self, delta=None, finish=None, **more):
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
        chunk = {"id": f"chatcmpl-{self.serial}", "object": "chat.completion.chunk", "created": 0}
        chunk |= {"model": self.request.model, "choices": choices}
        return f"data: {json.dumps(chunk | more)}\n\n"

    def stream(self, reply, usage):
        yield self.chunk({"role": "assistant", "content": None})
        for piece in halves(reply.text):
            yield self.chunk({"content": piece})
        for n, call in enumerate(reply.calls):
            start = {"index": n, "id": self.call_id("call", n, call.name), "type": "function"}
            function = {"name": call.name, "arguments": ""}
            yield self.chunk({"tool_calls": [start | {"function": function}]})
            for piece in halves(call.arguments):
                yield self.chunk({"tool_calls": [{"index": n, "function": {"arguments": piece}}]})

        stop = "tool_calls" if reply.calls else "stop"
        stop = "length" if reply.cut_off else "content_filter" if reply.refused else stop
        yield self.chunk({}, stop)
        if self.request.body.get("stream_options", {}).get("include_usage"):
            counts = {"prompt_tokens": usage.input, "completion_tokens": usage.output}
            counts["total_tokens"] = usage.input + usage.output
            counts["prompt_tokens_details"] = {"cached_tokens": usage.cached}
            yield self.chunk(usage=counts)
        yield "data: [DONE]\n\n"


class Responses(OpenAI):
    api = "responses"
    fields = "model stream store include tools input max_output_tokens reasoning".split()

    def read_part(self, part):
        if part["type"] == "input_image":
            return self.add_data_url(part["image_url"], IMAGES)
        if part["type"] == "input_file":
            require(part["filename"], "input_file: needs a filename")
            return self.add_data_url(part["file_data"], ["application/pdf"])
        require(part["type"] in ("input_text", "output_text"), f"unknown part {part['type']}")
        return part["text"]

    def read_body(self, body):
        require(body["store"] is False, "store: this server keeps nothing")
        for tool in body.get("tools", []):
            require(tool["type"] == "function", "tools: unknown type")
            require(tool["strict"] is False, "tools: this schema is not fit for strict mode")
            self.add_tool(tool["name"], tool["parameters"])
        self.extend_prefix(body["model"], body.get("tools"))
        self.thought = None
        for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
            self.read_item(item.get("type", "message"), item, following)
            self.extend_prefix(item)

    def read_item(self, kind, item, following):
        serial = item.get("id", "_").split("_")[1]
        if kind == "reasoning":
            sealed = item.get("encrypted_content") == digest(item["id"], self.request.model)
            require(sealed, "The content could not be verified.", "invalid_encrypted_content")
            require("id" in following, "'reasoning' was provided without its following item.")
            self.thought = serial
            return
        require(serial in ("", self.thought), f"'{kind}' was provided without its 'reasoning'.")
        if kind == "function_call":
            self.add_call(item["call_id"], item["name"], item["arguments"])
        elif kind == "function_call_output":
            self.add_result(item["call_id"], self.read_content(item["output"]))
        elif item["role"] in ("system", "developer"):
            self.request.system += self.read_content(item["content"])
        else:
            turn = {"user": "input", "assistant": "reply"}[item["role"]]
            if turn == "input":
                self.require_results()
            self.request.turns.append((turn, self.read_content(item["content"])))

    def items(self, reply):
        """Each item as it starts, the events in between, and what it has at its end."""
        thought = f"rs_{self.serial}"
        sealed = {"encrypted_content": digest(thought, self.request.model)}
        yield {"type": "reasoning", "id": thought, "summary": []}, [], sealed
        if reply.text:
            part = {"type": "output_text", "text": "", "annotations": []}
            deltas = [("content_part.added", {"content_index": 0, "part": part})]
            for piece in halves(reply.text):
                delta = {"content_index": 0, "delta": piece, "logprobs": []}
                deltas += [("output_text.delta", delta)]
            start = {"type": "message", "id": f"msg_{self.serial}", "role": "assistant"}
            start |= {"phase": "final_answer", "status": "in_progress", "content": []}
            yield start, deltas, {"status": "completed", "content": [part | {"text": reply.text}]}
        for n, call in enumerate(reply.calls):
            start = {"type": "function_call", "id": f"fc_{self.serial}_{n}", "name": call.name}
            start |= {"call_id": self.call_id("call", n), "arguments": ""}
            pieces = halves(call.arguments)
            deltas = [("function_call_arguments.delta", {"delta": piece}) for piece in pieces]
            yield start, deltas, {"status": "completed", "arguments": call.arguments}

    def events(self, reply, usage):
        whole = {"id": f"resp_{self.serial}", "object": "response", "created_at": 0}
        whole |= {"model": self.request.model, "status": "in_progress", "output": []}
        whole |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        yield "created", {"response": whole}
        output = []
        for index, (start, deltas, end) in enumerate(self.items(reply)):
            output.append(start | end)
            yield "output_item.added", {"output_index": index, "item": start}
            for kind, fields in deltas:
                yield kind, {"output_index": index, "item_id": start["id"], **fields}
            yield "output_item.done", {"output_index": index, "item": output[-1]}

        reason = "max_output_tokens" if reply.cut_off else "content_filter" * reply.refused
        status = "incomplete" if reason else "completed"
        counts = {"input_tokens": usage.input, "output_tokens": usage.output}
        counts["total_tokens"] = usage.input + usage.output
        counts["input_tokens_details"] = {"cached_tokens": usage.cached}
        counts["output_tokens_details"] = {"reasoning_tokens": 0}
        ending = {"status": status, "incomplete_details": {"reason": reason} if reason else None}
        yield status, {"response": whole | ending | {"output": output, "usage": counts}}

    def stream(self, reply, usage):
        for number, (kind, fields) in enumerate(self.events(reply, usage)):
            yield event(f"response.{kind}", sequence_number=number, **fields)


DIALECTS = {"/v1/messages": Anthropic, "/v1/chat/completions": Chat, "/v1/responses": Responses}

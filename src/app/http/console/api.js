// The only way to the server: the API under /v1, with the tab's token if it has one.

const TOKEN_KEY = "varve.token";

/** `answer` is all that the server said, which for a job includes what it had done. */
class ApiError extends Error {
  constructor({ message, hint }, answer) {
    super(message);
    this.answer = answer;
    this.hint = hint;
  }
}

/** Gives "unauthorized" whenever the server refuses the token, or its absence. */
export const apiEvents = new EventTarget();

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);
export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

/** A template tag that escapes what is put into a path. */
export function path(pieces, ...names) {
  return String.raw(pieces, ...names.map(encodeURIComponent));
}

// A header is a string of bytes.
function authorization() {
  if (!hasToken()) return {};
  const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

async function failureOf(response) {
  const body = await response.json().catch(() => null);
  return new ApiError(body?.error ?? { message: `the server answered ${response.status}` }, body);
}

/** Parameters that are null or empty are left out. Any answer but a success throws ApiError. */
export async function request(method, route, parameters = {}, { body, signal } = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  const query = given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const address = `v1${route}${query && "?"}${query}`;
  let response;
  try {
    response = await fetch(address, { method, body, signal, headers: authorization() });
  } catch (error) {
    if (signal?.aborted) throw error;
    throw new ApiError({
      message: "the server cannot be reached",
      hint: "check that varve serve is running",
    });
  }
  if (response.ok) return response;
  if (response.status === 401) apiEvents.dispatchEvent(new Event("unauthorized"));
  throw await failureOf(response);
}

export async function get(route, parameters, signal) {
  return (await request("GET", route, parameters, { signal })).json();
}

export async function post(route, parameters, options) {
  return (await request("POST", route, parameters, options)).json();
}

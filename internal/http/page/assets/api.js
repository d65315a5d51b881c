// Requests to the server, with this tab's token.
export const token = () => sessionStorage.getItem("token");

const refusal = (status, message) => Object.assign(new Error(message), { status });

export async function request(path, signal, options = {}) {
  const secret = token();
  // No header can carry a control character, so the server would never get to say that the token is wrong.
  if (/[\0-\x08\n-\x1f\x7f]/.test(secret ?? "")) throw refusal(401, "the token is wrong");
  // A header holds bytes, and fetch throws on any character that is not one.
  const headers = secret ? { Authorization: `Bearer ${Array.from(new TextEncoder().encode(secret), (b) => String.fromCharCode(b)).join("")}` } : {};
  const response = await fetch(path, { ...options, signal, headers });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw refusal(response.status, problem.error ?? `status ${response.status}`);
}

export const get = async (path, signal) => (await request(path, signal)).json();

export const post = (path, body, signal) => request(path, signal, { method: "POST", body });

// find gives null for what does not exist.
export const find = (path, signal) => get(path, signal).catch((error) => error.status === 404 ? null : Promise.reject(error));

export const explain = (error) => error.status ? error.message : "the server does not answer";

// withQuery leaves out the parameters that are null.
export function withQuery(path, parameters) {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)));
  return query ? `${path}?${query}` : path;
}

// The space, which the server trims, keeps the browser from resolving an id such as ".." as a path.
export const segment = (text) => encodeURIComponent(` ${text}`);

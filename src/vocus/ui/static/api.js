// Requests. Their addresses are relative, and so carry the token of the page's own.

const MOST_KEPT_ALIVE = 8000; // characters of a request that may outlive its tab

// The server is gone, or has been started again under another address.
export class GoneError extends Error {}

// The server cannot write now. The same request may succeed later.
export class UnsavedError extends Error {}

export const address = (name, query) => `api/${name}?${new URLSearchParams(query)}`;

export const pictureAddress = ({ key, stamp }, side, mode = "") => address("picture", { key, stamp, side, mode });

export const get = async (name, query) => (await request(address(name, query))).json();

export const getFile = async (name, query) => (await request(address(name, query))).blob();

export async function post(name, content) {
  const body = JSON.stringify(content);
  const headers = { "Content-Type": "application/json" };
  return (await request(`api/${name}`, { method: "POST", headers, body, keepalive: body.length < MOST_KEPT_ALIVE })).json();
}

// Makes `job` run once at a time. Calls in the meantime lead to one more run.
export function coalesced(job) {
  let running = null;
  let isWanted = false;
  async function run() {
    try {
      while (isWanted) {
        isWanted = false;
        await job();
      }
    } finally {
      running = null;
    }
  }
  return () => {
    isWanted = true;
    return (running ??= run());
  };
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => null);
  if (!response || response.status === 403) throw new GoneError("vocus ui has stopped.");
  if (response.ok) return response;
  if (response.status === 507) throw new UnsavedError((await response.json()).error);
  throw new Error(response.status === 400 ? (await response.json()).error : "vocus ui failed. Its terminal says why.");
}

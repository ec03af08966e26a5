// Requests. Their addresses are relative, and so carry the token of the page's own.

const GONE = "vocus ui has stopped. Your boxes are saved: start it again and open the address that it prints.";

export const address = (name, query) => `api/${name}?${new URLSearchParams(query)}`;

export const get = (name, query) => request(address(name, query));

let lastChange = Promise.resolve();

// Changes are sent one after the other, so that they arrive in the order of the keys.
export function post(name, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = lastChange.then(() => request(`api/${name}`, options));
  lastChange = answer.catch(() => {});
  return answer;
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
  if (!response || response.status === 403) throw new Error(GONE);
  if (response.ok) return response.json();
  throw new Error(response.status === 400 ? (await response.json()).error : "vocus ui failed. Its terminal says why.");
}

// Files to and from the node, which are too large for the socket.

import { sentence } from "./socket.js";

/**
 * @param {"picture" | "state" | "save" | "import"} kind
 * @param {Record<string, string>} query
 */
export function fileURL(kind, query) {
  return `files/1/${kind}?${new URLSearchParams({ ...query, token: localStorage.getItem("token") ?? "" })}`;
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function request(url, options) {
  const answer = await fetch(url, options);
  if (!answer.ok) throw new Error(sentence((await answer.text()).trim()));
  return answer;
}

/**
 * Has the browser save a file. A plain link would leave the token in its list of downloads.
 * @param {string} url
 */
export async function download(url) {
  const answer = await request(url);
  const link = document.createElement("a");
  link.download = decodeURIComponent(answer.headers.get("File-Name") ?? "");
  link.href = URL.createObjectURL(await answer.blob());
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

/**
 * @param {string} game
 * @param {File} file
 */
export function upload(game, file) {
  return request(fileURL("import", { game, name: file.name }), { method: "POST", body: file });
}

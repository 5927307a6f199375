// What holds for each of a gateway's servers, on whichever thread.

export const MAX_REQUEST_BYTES = 16 * 2 ** 20;
/** No provider takes a larger model call. */
export const MAX_FORWARDED_BYTES = 64 * 2 ** 20;

export const SERVER_OPTIONS = { keepAliveTimeout: 600_000 };
export const LISTENING = { host: "127.0.0.1", backlog: 8192 };

/** Bad usage or input. The message names the cause and the remedy, and is shown with no stack. */
export class InputError extends Error {}

/** A command that could not do its job, for a cause that the message names. Shown with no stack. */
export class Failure extends Error {}

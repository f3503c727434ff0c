export type Options = {
    /** Sent with every request, such as Authorization. A function is asked each time. */
    headers?: HeadersInit | (() => HeadersInit | Promise<HeadersInit>);
    /** Ends the wait for the lock, and nothing else. A grant that was already on its way is left to expire. */
    signal?: AbortSignal;
    /** Takes the place of the global one, such as to unwrap an app's envelope. */
    fetch?: (url: string, init: RequestInit) => Promise<Response>;
    /** For an edit lock: the `takeOver` of a refusal's holder. */
    takeOver?: string;
    /** For "dlock serve", as are the rest. */
    key?: string;
    ttlMs?: number;
    waitMs?: number;
    mode?: "exclusive" | "shared" | "counted";
    limit?: number;
    identity?: string;
    labels?: Record<string, string>;
};
/** Who is editing a record, as far as the app tells. */
export type Holder = {
    name?: string;
    since?: Date;
    takeOver?: string;
};
/**
 * A refusal or a loss. `code` is the end of the server's problem type, such as "lock-busy"
 * or "ticket-ended"; or "unreachable", "bad-answer", "expired" or "page-closed".
 */
export declare class LockError extends Error {
    readonly code: string;
    /** Of the answer, or 0 if there was none. */
    readonly status: number;
    readonly holder?: Holder | undefined;
    name: string;
    constructor(code: string, message: string, 
    /** Of the answer, or 0 if there was none. */
    status?: number, holder?: Holder | undefined);
}
/** A lock that is renewed until it is released or lost. */
export type Lock = {
    /** A secret. Send it with a save, in the header Dlock-Ticket. */
    readonly ticket: string;
    /** The fencing token. */
    readonly token: number;
    /** Aborted with a LockError when the lock is lost. Reading this property checks the clock, so it is right even just after a sleep. */
    readonly signal: AbortSignal;
    /** Frees the lock. Call it after a loss too, once the work has stopped. Resolves to false if the lock is left to expire. */
    release(): Promise<boolean>;
};
/** Takes the lock at `url`, such as "https://host/api/v1/leases" or "/articles/7/lock", or throws a LockError. */
export declare function acquire(url: string | URL, options?: Options): Promise<Lock>;
/** Runs `work` under the lock, and releases it. Throws the loss if the lock did not last until `work` was done. */
export declare function withLock<T>(url: string | URL, options: Options, work: (lock: Lock) => T | Promise<T>): Promise<T>;

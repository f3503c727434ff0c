// Holds a lock of "dlock serve", or an app's edit lock, from a browser or Node.js.
/**
 * A refusal or a loss. `code` is the end of the server's problem type, such as "lock-busy"
 * or "ticket-ended"; or "unreachable", "bad-answer", "expired" or "page-closed".
 */
export class LockError extends Error {
    code;
    status;
    holder;
    name = "LockError";
    constructor(code, message, 
    /** Of the answer, or 0 if there was none. */
    status = 0, holder) {
        super(message);
        this.code = code;
        this.status = status;
        this.holder = holder;
    }
}
/** Takes the lock at `url`, such as "https://host/api/v1/leases" or "/articles/7/lock", or throws a LockError. */
export async function acquire(url, options = {}) {
    if (!Number.isFinite(options.waitMs ?? 0))
        throw new RangeError("waitMs must be a finite number, within the server's limit.");
    const server = new Server(String(url), options);
    const { answer, sent } = await take(server, options);
    if (!answer.ticket || !answer.token || !answer.ttl_ms)
        throw badAnswer();
    const lock = new HeldLock(server, answer.ticket, answer.token, answer.ttl_ms, sent);
    await lock.start();
    return lock;
}
/** Runs `work` under the lock, and releases it. Throws the loss if the lock did not last until `work` was done. */
export async function withLock(url, options, work) {
    const lock = await acquire(url, options);
    try {
        const result = await work(lock);
        lock.signal.throwIfAborted();
        return result;
    }
    finally {
        await lock.release();
    }
}
/** How long the server has to answer, beyond a wait that it was asked for. */
const ANSWER_MS = 10_000;
const ATTEMPTS = 3;
/** Tries again after a failure that may have lost a grant. With the same Idempotency-Key, that takes no second hold. */
async function take(server, { key, ttlMs, waitMs = 0, mode, limit, identity, labels, takeOver, signal }) {
    const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const began = new Stopwatch();
    for (let attempt = 1;; attempt++) {
        const sent = new Stopwatch();
        const wait = Math.max(0, Math.round(waitMs - began.elapsed()));
        const body = { key, ttl_ms: ttlMs, wait_ms: wait || undefined, mode, limit, identity, labels, take_over: takeOver };
        try {
            return { sent, answer: await server.post("", body, wait + ANSWER_MS, { headers, signal }) };
        }
        catch (error) {
            signal?.throwIfAborted();
            if (attempt === ATTEMPTS || !isPassing(error))
                throw error;
            await sleep(250 * attempt);
        }
    }
}
const isPassing = (error) => error instanceof LockError && (["unreachable", "in-flight"].includes(error.code) || [502, 503, 504].includes(error.status));
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const badAnswer = (status = 200) => new LockError("bad-answer", `The server answered ${status}, but not as dlock does.`, status);
class HeldLock {
    token;
    #server;
    #ticket;
    #loss = new AbortController();
    #ttl;
    #term; // since before the request that was last confirmed
    #attempted = new Stopwatch();
    #failure = "";
    #timer;
    #released;
    constructor(server, ticket, token, ttl, term) {
        this.token = token;
        this.#server = server;
        this.#ticket = ticket;
        this.#ttl = ttl;
        this.#term = term;
    }
    // A getter, so that logging the lock does not show it.
    get ticket() {
        return this.#ticket;
    }
    get signal() {
        this.#checkClock();
        return this.#loss.signal;
    }
    /** After a wait the term may seem over, since it counts from before the request. A renewal settles that. */
    async start() {
        globalThis.addEventListener?.("pagehide", this.#leave);
        for (let attempt = 1; this.#term.elapsed() > this.#ttl / 2; attempt++) {
            if (attempt > ATTEMPTS)
                this.#lose(new LockError("expired", `The lock could not be confirmed in time. ${this.#failure}`));
            if (this.#loss.signal.aborted) {
                await this.release();
                throw this.#loss.signal.reason;
            }
            await this.#renew();
        }
        this.#tick();
    }
    release() {
        this.#checkClock();
        clearTimeout(this.#timer);
        globalThis.removeEventListener?.("pagehide", this.#leave);
        this.#released ??= this.#sendRelease();
        return this.#released;
    }
    async #sendRelease() {
        for (let attempt = 1;; attempt++) {
            try {
                await this.#server.post("/release", { ticket: this.#ticket }, ANSWER_MS, { keepalive: true });
                return true;
            }
            catch (error) {
                if (attempt === ATTEMPTS || !isPassing(error))
                    return false;
                await sleep(250 * attempt);
            }
        }
    }
    #leave = () => {
        this.#lose(new LockError("page-closed", "The page was closed or left."));
        void this.release();
    };
    #isLive() {
        return !this.#released && !this.#loss.signal.aborted;
    }
    /** The margin covers a server whose clock runs fast, and a timer that fires late. */
    #timeLeft() {
        return this.#ttl * 0.95 - this.#term.elapsed();
    }
    #checkClock() {
        if (this.#timer && this.#timeLeft() <= 0)
            this.#lose(new LockError("expired", `The lock was not renewed in time. ${this.#failure}`));
    }
    #lose(reason) {
        if (this.#isLive())
            this.#loss.abort(reason);
    }
    /** Runs often, since a timer does not count the time for which a machine sleeps. Renewals may overlap, since one may hang. */
    #tick = () => {
        this.#checkClock();
        if (!this.#isLive())
            return;
        if (this.#term.elapsed() >= this.#ttl / 3 && this.#attempted.elapsed() >= Math.min(this.#ttl / 10, 5000))
            void this.#renew();
        this.#timer = setTimeout(this.#tick, Math.min(this.#ttl / 20, this.#timeLeft(), 1000));
    };
    async #renew() {
        const sent = new Stopwatch();
        this.#attempted = sent;
        try {
            const { ttl_ms } = await this.#server.post("/renew", { ticket: this.#ticket }, ANSWER_MS);
            if (!ttl_ms)
                throw badAnswer();
            this.#checkClock(); // a late answer must not revive a lock that ran out
            if (sent.elapsed() < this.#term.elapsed())
                [this.#term, this.#ttl, this.#failure] = [sent, ttl_ms, ""];
        }
        catch (error) {
            if (error instanceof LockError && error.status === 410)
                this.#lose(error);
            this.#failure = error instanceof Error ? error.message : String(error);
        }
    }
}
/** Counts on both clocks: the monotonic one stops while a machine sleeps, and the other can be set back. */
class Stopwatch {
    #monotonic = performance.now();
    #wall = Date.now();
    elapsed() {
        return Math.max(performance.now() - this.#monotonic, Date.now() - this.#wall);
    }
}
class Server {
    url;
    options;
    /** The latest that the user's function gave. A page that is closing cannot wait for it again. */
    #headers;
    constructor(url, options) {
        this.url = url;
        this.options = options;
    }
    async post(route, body, timeoutMs, { headers: extra, signal, keepalive } = {}) {
        const given = typeof this.options.headers === "function" ? this.options.headers() : this.options.headers;
        if (!(given instanceof Promise))
            this.#headers = given;
        else if (keepalive && globalThis.document?.hidden)
            given.catch(() => { });
        else
            this.#headers = await given;
        const headers = new Headers(this.#headers);
        for (const [name, value] of Object.entries({ ...extra, "Content-Type": "application/json" }))
            headers.set(name, value);
        const timeout = AbortSignal.timeout(timeoutMs);
        const init = {
            method: "POST",
            headers,
            body: JSON.stringify(body),
            keepalive,
            signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
        };
        const url = this.url.replace(/\/?([?#]|$)/, `${route}$1`);
        let response;
        let text;
        try {
            response = await (this.options.fetch ?? fetch)(url, init);
            text = await response.text();
        }
        catch (cause) {
            throw Object.assign(new LockError("unreachable", `The server did not answer: ${cause}`), { cause });
        }
        return read(response.status, text);
    }
}
function read(status, text) {
    if (status === 204)
        return {};
    let answer;
    try {
        answer = JSON.parse(text) ?? {};
    }
    catch {
        throw badAnswer(status);
    }
    if (status < 300 && answer.ttl_ms)
        return answer;
    if (typeof answer.type !== "string")
        throw badAnswer(status);
    const { name, since, take_over } = answer.holder ?? {};
    const holder = answer.holder && { name, since: since ? new Date(since) : undefined, takeOver: take_over };
    throw new LockError(answer.type.replace("urn:dlock:problem:", ""), `${answer.title}. ${answer.detail ?? ""}`.trim(), status, holder);
}

// What trees.js gives the scripts that run after it.

declare function trees(): (Document | ShadowRoot)[];
declare function visible(selector: string): HTMLElement[];
declare function flattened(): HTMLElement | null;
declare function isMatched(selector: string): boolean;
declare function painted(): Promise<unknown>;

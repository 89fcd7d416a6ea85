/* What the program in bpf/pages/ and the agent tell each other. agent/pages/page_watch.h explains
 * the method. */
#pragma once

#include "capture.h"

#define PAGE_WATCHES 8        /* processes at a time */
#define PAGE_WATCH_THREADS 64 /* more share these */
#define PAGE_HEADER_WRITERS 4 /* glibc has one or two */
#define PAGE_SPOT_WORDS 8 /* around the write that copies a page; a later change shows in these */
#define PAGE_ODDS_BITS_MIN 2   /* at first, one page in four is chosen */
#define PAGES_PER_HALVING 1024 /* and half as many after each so many reports */
#define PAGE_RECENT 4096

enum touch_kind {
    TOUCH_FRESH,  /* a chosen page that was not there */
    TOUCH_COPY,   /* a chosen page that was there, and is copied for a write */
    TOUCH_HEADER, /* the first page of a block that malloc has just mapped */
    TOUCH_AGAIN,  /* either of these, once the collecting has ended */
};

/* A record of kind CAPTURE_TOUCH. One that has a stack follows that, a sample of kind
 * CAPTURE_TOUCH_STACK with the same time. */
struct capture_touch {
    struct capture_record record;
    __u64 address;     /* of the fault */
    __u64 kind;        /* enum touch_kind */
    __u64 spot_digest; /* of a copy, before the write */
};

struct page_watch_thread {
    __u64 faults;
    __u64 last_address, last_instruction; /* of its last fault */
    __u32 tid;
} __attribute__((aligned(64)));

/* The agent fills it in, and sets `pid` last. */
struct page_watch_control {
    __u32 pid; /* zero while it is free */
    __u32 is_collecting;
    __u32 reports, stacks, lost;
    /* The instructions with which malloc writes the header of a block that it has mapped. */
    __u64 header_writers[PAGE_HEADER_WRITERS];
    struct page_watch_thread threads[PAGE_WATCH_THREADS];
    __u64 recent[PAGE_RECENT]; /* pages that the agent has been told of */
};

PYTHON_INLINE __u64 page_hash(__u64 address)
{
    address *= 0x9e3779b97f4a7c15;
    return (address ^ (address >> 32)) * 0xd6e8feb86659fd93;
}

/* One page in two to this power is chosen. */
PYTHON_INLINE __u32 page_odds_bits(__u32 reports)
{
    __u32 bits = PAGE_ODDS_BITS_MIN + reports / PAGES_PER_HALVING;
    return bits < 32 ? bits : 32;
}

/* Those that are chosen at longer odds are among those chosen at shorter ones. */
PYTHON_INLINE int page_is_chosen(__u64 address, __u32 odds_bits)
{
    return page_hash(address) >> (64 - odds_bits) == 0;
}

PYTHON_INLINE __u64 page_spot(__u64 address)
{
    return address & -(PAGE_SPOT_WORDS * sizeof(__u64));
}

/* Zero for words that are all alike, which any code might have written. */
PYTHON_INLINE __u64 page_spot_digest(const __u64 *words)
{
    __u64 digest = 0, differences = 0;
    for (int i = 0; i < PAGE_SPOT_WORDS; i++) {
        digest = page_hash(digest + words[i]);
        differences |= words[i] ^ words[0];
    }
    return differences ? digest | 1 : 0;
}

/* glibc begins a block that has a mapping to itself with a zero, and then the mapping's size with
 * the flag for "mapped". Returns that size, or zero if these two words are no such header. */
PYTHON_INLINE __u64 page_block_size(const __u64 *header, __u64 page_size)
{
    const __u64 is_mapped = 2, size_max = 1ULL << 40;
    return !header[0] && (header[1] & (page_size - 1)) == is_mapped && header[1] < size_max
               ? header[1] - is_mapped
               : 0;
}

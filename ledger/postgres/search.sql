-- Indexes for `hookledger search --ledger`, which gives the same results without them. Run this as the database's owner.
-- They need no new format, so senders of every release go on working, but syncing gets slower.

CREATE EXTENSION IF NOT EXISTS pg_trgm;

CREATE INDEX IF NOT EXISTS entries_search ON hookledger.entries USING gin ((
    CASE WHEN octet_length(body) = length(body) THEN body
    ELSE normalize(regexp_replace(normalize(body, NFKD), '[\u0300-\u036f]', '', 'g'), NFC) END
) gin_trgm_ops);

CREATE INDEX IF NOT EXISTS blobs_search ON hookledger.blobs USING gin ((
    CASE WHEN octet_length(content) = length(content) THEN content
    ELSE normalize(regexp_replace(normalize(content, NFKD), '[\u0300-\u036f]', '', 'g'), NFC) END
) gin_trgm_ops);

/* Ray, whose workers take titles such as "ray::Trainer.fit". */
{ROW_TITLE_PREFIX, .title_prefix = "ray::"},

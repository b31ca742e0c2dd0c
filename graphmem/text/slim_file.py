"""The headings that `adopt` adds to an instruction file, each in English and then in Chinese."""

IDENTITY = ("Who you are", "你是谁")
PROFILE = ("Who the user is", "用户是谁")
CONSTRAINTS = ("Hard constraints", "硬约束")
ELSEWHERE = ("Other guidance", "其他指引")
HEADINGS = (*IDENTITY, *PROFILE, *CONSTRAINTS, *ELSEWHERE)
